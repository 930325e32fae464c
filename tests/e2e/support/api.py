"""A served reviewer and one agent's token, for tests that are about what is behind the API."""

from support.endpoint import ASYNC, Endpoint


class Api:
    def __init__(self, box):
        self.endpoint = Endpoint(box)
        self.audit = box.audit

    def __enter__(self):
        self.token = self.endpoint.__enter__().token()
        return self

    def __exit__(self, *details):
        self.endpoint.__exit__(*details)

    def review(self, record):
        return self.endpoint.review(self.token, record)

    def submit(self, record):
        return self.endpoint.review(self.token, record, ASYNC)

    def wait(self, review_id):
        return self.endpoint.get(f"/v1/reviews/{review_id}?wait=30", self.token).json

    def add(self, thread, entries):
        reply = self.endpoint.post(f"/v1/threads/{thread}/entries", self.token,
                                   {"entries": entries})
        assert reply.status < 300, reply.text
