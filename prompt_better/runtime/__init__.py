"""Running a prompt: render, ask, and read the answer."""

from prompt_better.runtime.answer import Answer, Outcome, ask, read_answer
from prompt_better.runtime.own_prompts import own_prompt, teacher_sampling

__all__ = ["Answer", "Outcome", "ask", "own_prompt", "read_answer", "teacher_sampling"]
