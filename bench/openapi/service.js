// The service behind every contender: `node service.js PORT`.

import { createServer } from "node:http";

createServer((request, response) => {
  let body = "";
  request.on("data", (chunk) => {
    body += chunk;
  });
  request.on("end", () => {
    const pet = {
      id: Number(request.url.split("/")[2] ?? 0),
      name: "Rex",
      tags: ["dog", "good"],
      ...JSON.parse(body || "{}"),
    };
    const text = JSON.stringify(pet);
    response.writeHead(200, { "content-type": "application/json", "content-length": Buffer.byteLength(text) });
    response.end(text);
  });
}).listen(Number(process.argv[2]), "127.0.0.1");
