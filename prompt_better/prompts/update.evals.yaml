cases:
  - name: the change is made and the variable stays
    inputs:
      prompt: {user: "Give the wind speed in {{report}}."}
      change: The speed should be in knots.
    assert:
      - contains: [knots, "{{report}}"]
      - json_schema: {required: [user]}
