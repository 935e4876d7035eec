"""Tells `deltalake` how to reach a store, so that it goes where Pelton's own file system does."""

from pelton.io.filesystem.locations import Location
from pelton.planner.errors import NotImplementedException

_S3_OPTIONS = {
    "access_key": "aws_access_key_id",
    "secret_key": "aws_secret_access_key",
    "session_token": "aws_session_token",
    "region": "aws_region",
    "role_arn": "aws_iam_role_arn",
}


def storage_options(location: Location) -> dict[str, str] | None:
    if (store := location.store) is None:
        return None
    if store.kind != "s3" or not store.prefix or store.filesystem.type_name != "s3":
        raise NotImplementedException(
            f'"{location.path}" can\'t be a Delta Lake table here. Use a local folder, or an s3:// URL '
            "with no filesystem but pyarrow's S3FileSystem"
        )
    _, (found,) = store.filesystem.__reduce__()
    options = {theirs: found[ours] for ours, theirs in _S3_OPTIONS.items() if found.get(ours)}
    if found.get("anonymous"):
        options["aws_skip_signature"] = "true"
    if endpoint := found.get("endpoint_override"):
        url = endpoint if "://" in endpoint else f"{found['scheme']}://{endpoint}"
        options |= {"aws_endpoint_url": url, "aws_allow_http": str(url.startswith("http:")).lower()}
    return options
