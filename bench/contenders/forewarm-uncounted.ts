import { forewarm } from '../harness/contenders/forewarm.js';
import { stopCounting } from '../uncounted.js';

stopCounting();

export default forewarm();
