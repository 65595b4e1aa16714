import { findProgram, toolsBinDir } from './redis-binary.mjs';

/**
 * @typedef {object} Program
 * @property {string} binary
 * @property {string[][]} apt sets of packages that hold it; the first that the system knows is used
 * @property {string} [conda]
 * @property {string} brew
 * @property {string} cure what to do if no source has it
 */

/** @type {Program} */
export const REDIS = {
  binary: 'redis-server',
  apt: [['redis-server', 'redis-tools']],
  conda: 'redis-server',
  brew: 'redis',
  cure: 'Install Redis 7 or Valkey and put it on PATH, or set FOREWARM_REDIS_SERVER to its binary.',
};

/** @type {Program} */
export const PROMTOOL = {
  binary: 'promtool',
  apt: [['promtool'], ['prometheus']],
  // Not from conda-forge, whose prometheus package holds only the server.
  brew: 'prometheus',
  cure: 'It comes with Prometheus: install that, and put promtool on PATH.',
};

/** @returns {string | undefined} */
export function findPromtool() {
  return findProgram([PROMTOOL.binary]) || findProgram([PROMTOOL.binary], [toolsBinDir]);
}
