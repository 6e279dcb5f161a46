"""The `link_efit` folder: `lim.dat`, and `green/<first shot>/mhdin.dat` for each period of a machine."""

from pathlib import Path

from codes.efit.engine.errors import InputError
from codes.efit.engine.grid import Array
from codes.efit.engine.machine import read_machine
from codes.efit.engine.model import Model
from codes.efit.engine.wall import Wall, read_outline
from codes.errors import FormatError
from codes.namelist import Group


class Library:
    """Keeps the latest model and wall, which the next slice nearly always shares."""

    def __init__(self, link: str, width: int, height: int) -> None:
        self._link, self._size = link, (width, height)
        self._models: dict[tuple[int, Path], Model] = {}
        self._walls: dict[tuple[object, ...], Wall] = {}

    def model(self, shot: int, group: Group) -> Model:
        key = shot, self._folder(group, "table_dir", "green")
        if key not in self._models:
            path = machine_file(*key)
            content = path.read_bytes()
            same = [model for model in self._models.values() if model.machine.description == content]
            try:
                self._models = {key: same[0] if same else Model(read_machine(content), *self._size)}
            except FormatError as error:
                raise InputError(f"{path}: {error}") from None
        return self._models[key]

    def wall(self, shot: int, group: Group, outline_m: Array | None) -> Wall:
        model = self.model(shot, group)
        source = self._folder(group, "input_dir", "lim.dat") if outline_m is None else outline_m
        key = model, shot, source if isinstance(source, Path) else source.tobytes()
        if key not in self._walls:
            outline = read_outline(source.read_bytes(), shot) if isinstance(source, Path) else source
            self._walls = {key: Wall(model.grid, outline)}
        return self._walls[key]

    def _folder(self, group: Group, key: str, name: str) -> Path:
        """As in EFIT, the k-file's own folders count only where there is no `link_efit`."""
        if self._link:
            return Path(self._link, name)
        if not isinstance(folder := group.get(key), str):
            raise InputError("No machine is named: set link_efit in the environment or in efit.input")
        return Path(folder) if key == "table_dir" else Path(folder, name)


def machine_file(shot: int, green: Path) -> Path:
    begun = [path for path in green.glob("*") if path.name.isdecimal() and int(path.name) <= shot]
    if not begun:
        raise InputError(f"There is no {green.name}/<first shot>/mhdin.dat for shot {shot} in {green.parent}")
    return max(begun, key=lambda path: int(path.name)) / "mhdin.dat"
