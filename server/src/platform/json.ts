export { jsonIn } from '../protocol/json-outline';
