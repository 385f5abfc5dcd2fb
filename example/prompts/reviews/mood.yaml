# yaml-language-server: $schema=../../../schemas/prompt-yaml.schema.json
name: ReviewMood
description: Says what an app-store review is mainly doing, so that the right person reads it.
version: "1.0.0"

messages:
  - system: |
      Say whether a review is praise, a complaint or a request for a feature.
      {% include "_partials/app.j2" %}
  - user: |
      Review: {{ review }}
      {% if stars %}
      Stars: {{ stars }} of 5
      {% endif %}

input_schema:
  type: object
  properties:
    review: {type: string, description: What the customer wrote.}
    stars: {type: integer, minimum: 1, maximum: 5}
  required: [review]

output_schema:
  type: object
  properties:
    mood:
      type: string
      description: What the review is mainly doing.
      enum: [praise, complaint, request]
  required: [mood]

metadata:
  tags: [reviews]

prompt_better:
  config:
    temperature: 0
    max_tokens: 20
  layout:
    describe_fields: true
