# One bot on SQLite. Put three files in ./secrets, readable by the user 10001:
# webhook_secret, admin_token and gitea_token. Then:
#
#   TUTTI_GITEA_URL=https://git.example.com TUTTI_ALLOW='acme/*' docker compose up
services:
  bot:
    # The image has git and none of your operations' tools: see docs/setup.md.
    build: ../..
    command: [bot, --listen, ":8080", --data, /data]
    # Put a proxy with TLS in front of this port.
    ports: ["127.0.0.1:8080:8080"]
    environment:
      TUTTI_ALLOW: ${TUTTI_ALLOW:?name the repositories to serve}
      TUTTI_URL: ${TUTTI_URL:-http://127.0.0.1:8080}
      TUTTI_GITEA_URL: ${TUTTI_GITEA_URL:?give the address of Gitea}
      TUTTI_GITEA_TOKEN_FILE: /run/secrets/gitea_token
      TUTTI_WEBHOOK_SECRET_FILE: /run/secrets/webhook_secret
      TUTTI_ADMIN_TOKEN_FILE: /run/secrets/admin_token
    secrets: [webhook_secret, admin_token, gitea_token]
    volumes: ["data:/data"]
    init: true # reaps what operations leave behind
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 2m

secrets:
  webhook_secret: {file: secrets/webhook_secret}
  admin_token: {file: secrets/admin_token}
  gitea_token: {file: secrets/gitea_token}

volumes:
  data:
