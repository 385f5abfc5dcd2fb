cases:
  - name: a double charge goes to billing
    inputs: {text: "My card was billed twice for one subscription."}
    assert:
      - json_schema: {properties: {team: {const: billing}}}
