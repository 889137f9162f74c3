"""Uses a gateway through the official Python client, and prints what it saw as JSON.

Arguments: the URL, the token, the client's mode, and the folder that the filesystem server may use.
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

url, token, mode, folder = sys.argv[1:]


async def fill_in(context, params):
    return types.ElicitResult(action="accept", content={"name": "Ada"})


async def main():
    progress = []

    async def on_progress(done, total, message):
        progress.append(done)

    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False) as http:
        transport = streamable_http_client(url, http_client=http)
        async with Client(transport, mode=mode, elicitation_callback=fill_in) as client:
            note = f"{folder}/{mode}.txt"
            await client.call_tool("files_write_file", {"path": note, "content": "naïve 日本"})
            read = await client.call_tool("files_read_text_file", {"path": note})
            entity = {"name": mode, "entityType": "client", "observations": []}
            await client.call_tool("memory_create_entities", {"entities": [entity]})
            graph = await client.call_tool("memory_open_nodes", {"names": [mode]})
            steps = {"duration": 0.3, "steps": 3}
            await client.call_tool("everything_trigger-long-running-operation", steps, progress_callback=on_progress)
            image = await client.call_tool("everything_get-tiny-image", {})
            asked = await client.call_tool("everything_trigger-elicitation-request", {})
            time = await client.call_tool("time_get_current_time", {"timezone": "Asia/Tokyo"})
            refused = await client.call_tool("everything_get-sum", {"a": "one", "b": 2})
            resource = (await client.list_resources()).resources[0]
            contents = (await client.read_resource(str(resource.uri))).contents
            prompt = await client.get_prompt("everything_args-prompt", {"city": "Lyon"})
            seen = {
                "version": client.protocol_version,
                "tools": [tool.name for tool in (await client.list_tools()).tools],
                "read": read.structured_content,
                "graph": graph.structured_content,
                "progress": progress,
                "blocks": [block.type for block in image.content],
                "asked": " ".join(block.text for block in asked.content),
                "time": json.loads(time.content[0].text),
                "refused": [refused.is_error, refused.meta["toolkernel/outcome"]["error"]["code"]],
                "resource": str(contents[0].uri) == str(resource.uri),
                "prompt": prompt.messages[0].content.text,
            }
    print(json.dumps(seen))


asyncio.run(main())
