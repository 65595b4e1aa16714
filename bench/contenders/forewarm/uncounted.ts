import { forewarm } from './forewarm.js';
import { stopCounting } from './stop-counting.js';

stopCounting();

export default forewarm();
