/** The forms, in a bundle that is loaded when the first one is opened. */
export { addTarget } from '../targets/add';
export { replaceCredential } from '../targets/replace';
export { tryPath } from '../targets/try-path';
export { grantAccess } from './grant-access';
export { setUp } from './set-up';
