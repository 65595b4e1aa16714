import { forewarm } from '../harness/contenders/forewarm.js';

export default forewarm({ refreshAhead: true });
