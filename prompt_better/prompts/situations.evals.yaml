cases:
  - name: the subjects suit the label
    inputs:
      task: Say what a weather report warns of.
      wish: "Subjects of a report whose danger is: ice"
    assert:
      - regex: (?i)\bic[ey]|frost|fr(ee|o)z|slipper
      - json_schema: {properties: {subjects: {minItems: 4, uniqueItems: true}}}
