listen: 127.0.0.1:8080
public_url: https://certus.example.com
gitlab: {url: "https://gitlab.example.com", token: made-up, webhook_secret: made-up}
policy: {repeats: 2}
worker: {cpus: 8}
