/** Epoch milliseconds with their fraction, comparable between the processes of one host. */
export function epochMs(): number {
  return performance.timeOrigin + performance.now();
}
