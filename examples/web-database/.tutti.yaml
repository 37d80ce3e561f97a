version: 1
# The address of the host is no secret, so comments and commits may show the URL that has it.
public_variables: [SSH_HOST]
