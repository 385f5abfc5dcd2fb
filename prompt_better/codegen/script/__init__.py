"""The messages of a TOML or YAML prompt as a tree that each language's runtime can follow.

A node is a list that starts with its kind. A block is a list of statements:

    ["text", T]   ["print", E]   ["set", NAME, E]   ["scope", BLOCK]
    ["if", E, BLOCK, BLOCK]      ["for", [NAME, ...], E, BLOCK, BLOCK if there are no items]

An expression is ["const", VALUE], ["name", NAME], or [OPERATION, E, ...]. Operations mean what
they do in Python and Jinja.
"""

from prompt_better.codegen.script.dialogue import dialogue_script

__all__ = ["dialogue_script"]
