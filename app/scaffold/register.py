import pathlib, re, site, sys
if sys.version_info < (3, 11):
    from pip._vendor import tomli as tomllib
else:
    import tomllib
project = tomllib.loads(pathlib.Path("pyproject.toml").read_text("utf-8-sig"))["project"]
name, version, scripts = project["name"], project.get("version", "0"), project.get("scripts", {})
info = pathlib.Path(site.USER_SITE, re.sub("[-.]", "_", name) + ".dist-info")
commands = pathlib.Path(site.USER_BASE, "bin")
for folder in info, commands:
    folder.mkdir(parents=True, exist_ok=True)
(info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
with open(info / "entry_points.txt", "w") as out:
    for group, entries in {**project.get("entry-points", {}), "console_scripts": scripts}.items():
        print(f"[{group}]", *(f"{key} = {value}" for key, value in entries.items()), sep="\n", file=out)
for command, target in scripts.items():
    (commands / command).write_text(f"#!{sys.executable}\nimport pkgutil, sys\nsys.exit(pkgutil.resolve_name({target!r})())\n")
    (commands / command).chmod(0o755)
