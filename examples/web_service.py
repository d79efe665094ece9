"""Scores customers over HTTP, with no torch and no pandas.

    python examples/web_service.py offer.model
    curl localhost:8000 --json '{"age": 41, "city": "Oslo"}'

`app(path)` is a WSGI application, for a server such as gunicorn to run in production.
"""

import json
import sys
from wsgiref.simple_server import make_server

import milift_fast as mf

MOST_BYTES = 10_000_000


def app(model_path):
    predictor = mf.load(model_path)  # once; every thread shares it

    def answer(request):
        n_bytes = int(request.get("CONTENT_LENGTH") or 0)
        if not 0 < n_bytes <= MOST_BYTES:
            raise ValueError(f"post one JSON object or a list of them, up to {MOST_BYTES:,} bytes")
        body = json.loads(request["wsgi.input"].read(n_bytes))
        if isinstance(body, list):
            return predictor.predict(body).tolist()
        return predictor.predict_one(body)

    def application(request, start_response):
        try:
            status, reply = "200 OK", {"uplift": answer(request)}
        except (RecursionError, TypeError, ValueError) as error:
            status, reply = "400 Bad Request", {"error": str(error)}
        start_response(status, [("Content-Type", "application/json")])
        return [json.dumps(reply).encode()]

    return application


if __name__ == "__main__":
    make_server("127.0.0.1", 8000, app(sys.argv[1])).serve_forever()
