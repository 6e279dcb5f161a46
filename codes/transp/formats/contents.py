"""How `intershot inspect` recognises TRANSP's files, and the names that it gives to what they hold."""

from typing import Any

from codes.transp.formats.cdf import parse_cdf
from codes.transp.formats.namelist import parse_namelist
from codes.transp.formats.ufile import parse_ufile

CDF_SIGN = rb"\A(?:CDF[\x01\x02]|\x89HDF)"
UFILE_SIGN = rb"\A(?:\x1f\x8b|\s*+\d{1,10}[^\n;]{0,12}[ \t][0-3](?:[ \t]*+;|[ \t]+\d[ \t]+\w[\s;]))"
NAMELIST_SIGN = (
    rb"(?im)^[^!\n]{0,200}?(?:\b(?:nshot|tinit|ftime|nzones|levgeo|sedit|nlbeam)|~update_time)[ \t]*+="
)


def ufile_values(content: bytes) -> dict[str, Any]:
    """`f` is indexed [x][y][z]. A scalar has its key in lower case, after `scalar_` if that name is taken."""
    ufile = parse_ufile(content)
    values: dict[str, Any] = {"shot": ufile.shot, "device": ufile.device, "date": ufile.date}
    quantities = dict(zip("xyz", ufile.axes, strict=False)) | (
        {"f": ufile.function} if ufile.function else {}
    )
    for name, quantity in quantities.items():
        values |= {name: quantity.values, f"{name}_label": quantity.name, f"{name}_units": quantity.units}
    values["comments"] = ufile.comments
    for scalar in ufile.scalars:
        key = scalar.key.lower()
        values[f"scalar_{key}" if key in values else key] = scalar.value
    return values


def namelist_values(content: bytes) -> dict[str, Any]:
    """A later block's keys end in its time, as `nlbeam@2.5`, and `~update_time` lists those times."""
    namelist = parse_namelist(content.decode("utf-8-sig", "replace"))
    later = {f"{key}@{time_s}": v for time_s, block in namelist.updates.items() for key, v in block.items()}
    return namelist.values | ({"~update_time": list(namelist.updates)} if namelist.updates else {}) | later


def cdf_values(content: bytes) -> dict[str, Any]:
    """Global attributes and variables, under the file's own names."""
    cdf = parse_cdf(content)
    return cdf.attributes | {name: _readable(cdf[name]) for name in cdf.variables}


def _readable(values: Any) -> Any:
    if values.dtype.kind != "S":
        return values
    if values.ndim > 1:
        return [_readable(row) for row in values]
    return values.tobytes().decode(errors="replace").strip(" \0")
