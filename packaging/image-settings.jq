# Turns deploy/image.json into the flags of `umoci config`, one on each line.
to_entries[]
| .key as $key
| ({User: "user", Env: "env", ExposedPorts: "exposedports", Entrypoint: "entrypoint", Cmd: "cmd"}
   | .[$key] // error("add the key \($key) to packaging/image-settings.jq")) as $flag
| .value
| if type == "object" then keys[] elif type == "array" then .[] else . end
| "--config.\($flag)=\(.)"
