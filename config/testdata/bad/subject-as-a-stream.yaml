sources:
  - {name: orders, stream: orders.paid}
