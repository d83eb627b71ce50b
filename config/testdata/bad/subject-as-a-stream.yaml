sources:
  - {name: orders, stream: orders.paid}
#! line 2: sources[0].stream: "orders.paid" is not a stream's name; if it is a subject, write it under subject
