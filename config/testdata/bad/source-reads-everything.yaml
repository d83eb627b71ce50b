sources:
  - {name: orders, subject: '>'}
