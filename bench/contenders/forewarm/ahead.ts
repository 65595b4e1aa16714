import { forewarm } from './forewarm.js';

export default forewarm({ refreshAhead: true });
