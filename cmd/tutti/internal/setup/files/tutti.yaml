# tutti's settings. They are always read from the default branch.
version: 1

# How many tasks of a job run at once. Make it 1 if an ensemble leans on the
# order of its file instead of declaring requirements.
parallel: 10

# environments:
#   production:
#     after: [staging]
#     approvals: 1
