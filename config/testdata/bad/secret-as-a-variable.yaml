access:
  tokens:
    - {name: ops, secret: "${MONITORD_EXAMPLE_TOKEN}", roles: admin}
#! line 3: access.tokens[0].secret: variables are not expanded: write {env: NAME}
