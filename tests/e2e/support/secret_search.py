"""Makes secrets, and finds them in bytes: as they are, URL-encoded or in base64.

All of them share a mark, so a search needs none of them. As a program, it prints what lies around
each mark in the files below its arguments, a line of JSON for each file.
"""

import base64
import hashlib
import json
import os
import sys
from urllib.parse import unquote_to_bytes

# Too short for approvd to know one secret by another.
MARK = "qZ7xJ"


def make(place, joint=""):
    """The joint, such as a plus sign, goes into the part by which the secret is known."""
    digest = hashlib.sha256(place.encode()).digest()
    noise = base64.b64encode(digest, b"k5").decode()
    return f"s4T{noise[:11]}{joint}{MARK}{noise[11:22]}"


def forms(text):
    """The text, and what its base64 holds at each offset, whatever stands around it."""
    data = text.encode()
    whole = [data[skip:skip + (len(data) - skip) // 3 * 3] for skip in range(3)]
    return {data, *map(base64.b64encode, whole), *map(base64.urlsafe_b64encode, whole)}


def excerpts(data):
    for form in forms(MARK):
        at = -1
        while (at := data.find(form, at + 1)) >= 0:
            yield data[max(at - 60, 0):at + 60]


def find(secrets, data):
    """The places, of {place: secret}, whose secret's middle is in the bytes."""
    near = b"\n".join(set(excerpts(data)))
    near += unquote_to_bytes(near)
    return {place for place, secret in secrets.items()
            if any(form in near for form in forms(secret[8:-5]))}


def search(path):
    try:
        with open(path, "rb") as file:
            found = b"\n".join(excerpts(file.read()))
    except OSError:
        return
    if found:
        print(json.dumps([path, found.hex()]))


if __name__ == "__main__":
    for top in sys.argv[1:]:
        below = [f"{folder}/{name}" for folder, _, names in os.walk(top) for name in names]
        for name in [top, *below]:
            if os.path.isfile(name) and not os.path.islink(name):
                search(name)
