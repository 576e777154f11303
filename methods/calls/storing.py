"""The calls that save, load and copy a model."""

import copy
from typing import Any, Self

from ...state.state import State
from ...state.storage import store
from ...state.storage.blocks import all_blocks, restore
from ...state.storage.database import Folder
from .configured import Configured


class Storing(Configured):
    def save(self, path: Folder) -> None:
        """Write the model to a folder, replacing a state that is there; all or nothing."""
        store.save(self.state, path)

    @classmethod
    def load(cls, path: Folder, **settings: Any) -> Self:
        """Read a state folder, also while a service writes it. Settings replace the stored ones."""
        given = {name: value for name, value in settings.items() if value is not None}
        return cls.around(store.load(path, given))

    @classmethod
    def around(cls, state: State) -> Self:
        model = cls.__new__(cls)
        model._adopt(state)
        return model

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """A model with the same settings, and with `include_attributes` the same events."""
        params = self.get_params() | (new_params or {})
        if not include_attributes:
            return type(self)(**params)
        twin = copy.deepcopy(self)
        twin._adopt(twin.state, params.pop("seed"))
        return twin.set_params(**params)

    def __getstate__(self) -> dict[str, Any]:
        contents: dict[str, Any] = {"seed": self.seed}
        with self.lock:
            for kind, _, content in all_blocks(self.state):
                contents.setdefault(kind, []).extend([content] if content else [])
        return contents

    def __setstate__(self, contents: dict[str, Any]) -> None:
        self._adopt(restore(lambda kind: contents.get(kind, []), {})[0], contents.get("seed"))
