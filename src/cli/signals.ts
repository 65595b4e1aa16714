/**
 * Resolves at the first SIGTERM or SIGINT. Later ones are ignored rather than taken for impatience:
 * under npm, one Ctrl-C arrives twice, from the terminal and from npm.
 */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    process.on('SIGTERM', resolve);
    process.on('SIGINT', resolve);
  });
}
