cases:
  - name: the input is about the subject
    inputs:
      task: "Task: Say what a weather report warns of.\nInput: report\nAnswer: danger"
      wish: "Write a report whose danger is: ice\nStyle: formal\nSubject: a bridge"
    assert:
      - json_schema: {required: [input], properties: {input: {required: [report]}}}
      - regex: (?i)bridge
