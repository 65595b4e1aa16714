export const settings = JSON.parse(process.env.PROGRAM_SETTINGS);

export function notify(name, body) {
  if (process.connected) process.send({ kind: 'notice', name, body }, () => {});
}

/** Answers the parent's calls, and runs `close` when the parent hangs up or dies. */
export function serve(commands, close) {
  process.on('disconnect', close);
  process.on('message', async ({ id, command, args }) => {
    const reply = { kind: 'reply', id };
    try {
      reply.result = await commands[command](...args);
    } catch (error) {
      reply.error = { code: error.code, message: error.message };
    }
    if (process.connected) process.send(reply, () => {});
  });
}
