// Asks the proxy about each tool call before it runs. If the proxy cannot be asked, the call goes ahead.
export const SnapframesMisreads = async () => ({
  "tool.execute.before": async (call, { args }) => {
    const event = { session_id: call.sessionID, tool_use_id: call.callID, tool_name: call.tool, tool_input: args };
    const request = { method: "POST", body: JSON.stringify(event), signal: AbortSignal.timeout(20_000) };
    const verdict = await fetch(process.env.SNAPFRAMES_HOOK_URL, request)
      .then((response) => response.json())
      .catch(() => ({}));
    if (verdict.decision === "block") throw new Error(verdict.reason);
  },
});
