// The server gives this module as the stage's own, joined with those that it imports.
export { createStage } from "../../stage/picture/stage.js";
