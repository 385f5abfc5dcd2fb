cases:
  - name: the subjects suit the label
    inputs:
      task: "Task: Say what a weather report warns of.\nInput: report\nAnswer: danger"
      wish: "Subjects of a report whose danger is: ice"
    assert:
      - regex: (?i)\bic[ey]|frost|fr(ee|o)z|slipper
      - json_schema: {properties: {subjects: {minItems: 4, uniqueItems: true}}}
