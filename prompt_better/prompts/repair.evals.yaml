cases:
  - name: a misspelt key
    inputs:
      text: "[wind]\nspeed = 12\ndirecton = \"north\""
      problem: '"directon" is not a key here. Did you mean "direction"?'
    assert:
      - json_schema: {properties: {old: {pattern: directon}, new: {pattern: direction}}}
