- name: a cat
  inputs: {text: It purrs}
  assert:
    - contains: cat
    - judge: It names a cat.
