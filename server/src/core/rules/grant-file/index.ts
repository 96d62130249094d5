export { addressOf } from './addresses';
export { inspectGrantFile, readGrantFile, type Inspection } from './read';
export { writeGrantFile } from './write';
export { longestFile } from '../yaml';
