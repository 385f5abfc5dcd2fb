cases:
  - name: a rule is kept
    inputs:
      task: "Task: Get the wind speed from a weather report.\nGive it in knots.\nInput: report\nAnswer: speed"
      approach: Be as short and direct as possible.
    assert:
      - contains: knots
      - not_contains: "{{"
