# Every key is described in /usr/share/doc/certus/server.md.
listen: 127.0.0.1:8080
# public_url: https://certus.example.com

# With no platform named, the server prints a link that creates a GitHub App:
#   journalctl -u certus
# gitlab:
#   token: {file: gitlab-token}
#   webhook_secret: {file: gitlab-webhook-secret}
