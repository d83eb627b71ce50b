access:
  tokens:
    - {name: ops, secret: {env: MONITORD_NEVER_SET}, roles: admin}
#! line 3: access.tokens[0].secret.env: the environment variable MONITORD_NEVER_SET is not set
