// Runs snapcompact for peers.py: bun snapcompact.mjs PEER_FOLDER JOB.json. Prints one JSON document.
const [folder, jobFile] = Bun.argv.slice(2);
const peer = await import(Bun.resolveSync("@oh-my-pi/snapcompact", folder));
const job = await Bun.file(jobFile).json();
const model = { api: "anthropic-messages", provider: "anthropic", id: job.model };
const shape = peer.resolveShape(model);

if (job.text !== undefined) {
  const seconds = [];
  let frames = [];
  for (let run = 0; run < job.runs; run++) {
    const start = performance.now();
    frames = await peer.renderMany(job.text, { shape });
    seconds.push((performance.now() - start) / 1000);
  }
  const bytes = frames.reduce((sum, frame) => sum + Buffer.from(frame.data, "base64").length, 0);
  console.log(JSON.stringify({ seconds: Math.min(...seconds), frames: frames.length, bytes }));
} else {
  const result = await peer.compact(
    {
      firstKeptEntryId: "end",
      messagesToSummarize: job.messages,
      turnPrefixMessages: [],
      tokensBefore: 0,
      fileOps: peer.createFileOps(),
    },
    { model, shape, maxFrames: job.maxFrames },
  );
  const archive = peer.getPreservedArchive(result.preserveData);
  console.log(
    JSON.stringify({
      text: [result.summary, archive.textHead ?? "", archive.textTail ?? ""].join("\n"),
      frames: archive.frames.map((frame) => frame.data.slice(0, 32)),
      shown: archive.text ?? "",
    }),
  );
}
