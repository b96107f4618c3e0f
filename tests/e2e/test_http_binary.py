"""Bytes and tensors over HTTP, outside JSON's lists. NumPy and curl make the requests."""

import base64
import io

import numpy as np
import pytest

RAW = "application/octet-stream"
ALL_BYTES = bytes(range(256)) * 1000 + b"\r\n--"
MATRIX = np.arange(6).reshape(2, 3)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("sent", [ALL_BYTES, b"", b" \n", b"[1, 2]", npy(MATRIX)], ids=len)
def test_raw_bytes_come_back_as_they_are(site, sent):
    answer = site.ask("POST", "/bytes", sent, Content_Type=RAW, Accept=RAW)
    assert (answer.body, answer.headers["Content-Type"]) == (sent, RAW)


def test_a_raw_body_goes_with_the_query_and_a_reply_has_its_type(site):
    answer = site.ask("POST", "/crop?width=300", ALL_BYTES, Content_Type="Image/PNG; x=1")
    assert (answer.body, answer.headers["Content-Type"]) == (ALL_BYTES[:300], "image/png")


def test_a_raw_tensor_has_one_dimension(site):
    assert site.ask("POST", "/tensor", np.float32([1.5, 2]).tobytes(), Content_Type=RAW).json == [1.5, 2]


@pytest.mark.parametrize(
    "array", [MATRIX.astype("<f4"), MATRIX.astype(">f8"), MATRIX.T, MATRIX > 2, np.zeros((0, 3))], ids=str
)
def test_npy_goes_in_and_out(site, array):
    back = np.load(io.BytesIO(site.ask("POST", "/tensor", npy(array), Accept="application/x-npy").body))
    assert back.dtype == np.float32
    np.testing.assert_array_equal(back, array)


@pytest.mark.parametrize(
    "encode",
    [
        base64.b64encode,
        base64.encodebytes,
        lambda sent: base64.urlsafe_b64encode(sent).rstrip(b"="),
        lambda sent: b"data:image/png;base64," + base64.b64encode(sent),
    ],
)
@pytest.mark.parametrize("size", [0, 254, 255, 256])
def test_base64_in_json(site, encode, size):
    assert site.post("/bytes", encode(ALL_BYTES[:size]).decode()).json == list(range(size))


def test_forms_from_curl(site, machine):
    (machine.folder / "cat.png").write_bytes(ALL_BYTES)
    (machine.folder / "m.npy").write_bytes(npy(MATRIX))

    def post(path, *fields):
        options = [word for field in fields for word in ("-F", field)]
        machine.run("curl", "--silent", "--noproxy", "*", "-o", "answer", *options, site.origin + path)
        return (machine.folder / "answer").read_bytes()

    assert post("/crop", f"width={len(ALL_BYTES)}", "image=@cat.png") == ALL_BYTES
    assert post("/crop?width=3", "image=@cat.png") == ALL_BYTES[:3]
    assert post("/tensor", "any=@m.npy") == b"[[0,1,2],[3,4,5]]"
    assert b"width is missing" in post("/crop", "image=@cat.png")
    assert b"photo is not an input" in post("/crop", "photo=@cat.png", "width=1")


@pytest.mark.parametrize(
    ("route", "body", "content_type", "problem"),
    [
        ("/tensor", b"12345", RAW, "5 bytes, which is no whole number of float32"),
        ("/tensor", npy(MATRIX)[:-1], RAW, "47 bytes of numbers, not 48"),
        ("/tensor", npy(np.array(["a"])), RAW, "no plain numbers"),
        ("/numbers", npy(np.array([0.5])), RAW, "holds 0.5, which is no int32"),
        ("/numbers", npy(MATRIX), RAW, "must have 1 dimension"),
        ("/bytes", b'"a=b!"', "application/json", "a list or base64"),
        ("/bytes", ALL_BYTES, "application/x-www-form-urlencoded", RAW),
        ("/bytes", b"--b\r\n\r\ncut", "multipart/form-data; boundary=b", "ends before its last boundary"),
        ("/bytes", b"", "multipart/form-data", "lacks a boundary"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_wrong_binary_input_is_named(site, route, body, content_type, problem):
    answer = site.ask("POST", route, body, Content_Type=content_type)
    assert answer.status == 400
    assert problem in answer.json["error"]
