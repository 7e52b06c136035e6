"""Build a kernel for a host, for the kernel role."""

from pathlib import Path

from pydantic import ValidationError

from ..module_utils.errors import FsrigError
from ..plugin_utils.actions.base import Arguments, Result, Variables
from ..plugin_utils.actions.building import Building
from ..plugin_utils.builds.cache import Cache
from ..plugin_utils.builds.kernel import build, config
from ..plugin_utils.builds.kernel.sources import Sources
from ..plugin_utils.study import kernels, schema
from ..plugin_utils.study.variables import names


class ActionModule(Building):
    writes_run = False

    def act(self, arguments: Arguments, variables: Variables) -> Result:
        if arguments["others"]:
            raise FsrigError(
                "Give only one of kernel_package, kernel_file, kernel_release and kernel_source."
            )
        try:
            given = {key: value for key, value in arguments.items() if key in schema.Kernel.model_fields}
            kernel = kernels.build(schema.Kernel.model_validate(given), Path.cwd())
        except ValidationError as error:
            raise FsrigError(f"kernel_{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None
        except FsrigError as error:
            raise FsrigError(f"The kernel of the kernel_* variables: {error}") from None
        # A run has formatted nothing yet, so its filesystems are not among the modules that are loaded.
        recipes = variables.get("bench_opened", {}).get("needs", {}).get("filesystems", {}).values()
        modules = config.drivers(recipes) | {*names(arguments["modules"])}
        builder = self.builder(arguments, modules)
        kernel.identity = Sources(Cache(Path(arguments["cache_dir"])), arguments["mirror"]).identify(kernel)
        if self._task.check_mode and not builder.cached(builder.key(kernel)):
            return {"changed": True, "msg": f"Would build a kernel from {kernel.source}, and boot it."}
        entry = builder.build(kernel, "the kernel")
        return {"file": str(entry.path), "built": build.record_of(entry)}
