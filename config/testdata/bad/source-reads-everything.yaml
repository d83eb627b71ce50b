sources:
  - {name: orders, subject: '>'}
#! line 2: sources[0].subject: can match monitord's own subjects: start it with another word than >
