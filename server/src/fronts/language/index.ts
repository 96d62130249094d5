export { grantFileCapabilities, serveGrantFiles, type GrantFileServer } from './serve';
