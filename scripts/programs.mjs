import { findProgram, toolsBinDir } from './redis-binary.mjs';

/**
 * @typedef {object} Program
 * @property {string} binary
 * @property {string[][]} [apt] sets of packages that hold it; the first that the system knows is used
 * @property {string} [unpacked] the shell words that start it from apt's packages in $root; default: its binary
 * @property {string} [conda]
 * @property {string} [brew]
 * @property {string[]} [versionArgs] default: --version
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

/** @type {Program} */
export const OPENSSL = {
  binary: 'openssl',
  apt: [['openssl']],
  unpacked: 'env OPENSSL_CONF="$root/etc/ssl/openssl.cnf" "$root/usr/bin/openssl"',
  conda: 'openssl',
  brew: 'openssl',
  versionArgs: ['version'],
  cure: 'Install OpenSSL and put openssl on PATH.',
};

/** @type {Program} */
export const CHROMIUM = {
  binary: 'chromium',
  apt: [['chromium', 'chromium-common', 'fontconfig-config', 'fonts-liberation']],
  // Debian's own launcher has absolute paths, and a bare machine has no fonts.
  unpacked:
    'env FONTCONFIG_PATH="$root/etc/fonts" XDG_DATA_HOME="$root/usr/share" "$root/usr/lib/chromium/chromium"',
  cure: 'Install Chromium or Google Chrome and put it on PATH, or set FOREWARM_CHROMIUM to its binary.',
};

/** @type {Program} */
export const COMPOSE = {
  binary: 'docker-compose',
  conda: 'docker-compose',
  brew: 'docker-compose',
  cure: 'Install Docker Compose 2 or later, and put docker-compose on PATH.',
};

/** @type {Program} */
export const KUBECTL = {
  binary: 'kubectl',
  conda: 'kubernetes-client',
  brew: 'kubernetes-cli',
  versionArgs: ['version', '--client'],
  cure: 'Install kubectl and put it on PATH.',
};

/**
 * @param {Program} program
 * @returns {string | undefined}
 */
export function findTool({ binary }) {
  return findProgram([binary]) || findProgram([binary], [toolsBinDir]);
}

/** @returns {string | undefined} */
export function findChromium() {
  const onMac = ['Chromium', 'Google Chrome'].map((name) => `${name}.app/Contents/MacOS/${name}`);
  return (
    process.env.FOREWARM_CHROMIUM ||
    findProgram([CHROMIUM.binary, 'chromium-browser', 'google-chrome']) ||
    findProgram(onMac, ['/Applications']) ||
    findProgram([CHROMIUM.binary], [toolsBinDir])
  );
}
