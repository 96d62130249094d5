export { freshBytes } from './ids';
