version: 1

# observe decides and reports but changes nothing. Set enforce once the plans look right.
mode: observe

clusters:
  - name: prod
