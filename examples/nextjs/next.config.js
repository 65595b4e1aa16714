export default {
  // Left to Node.js. Bundled by webpack, BullMQ causes a warning about a Redis client that it only optionally uses.
  serverExternalPackages: ['forewarm'],
};
