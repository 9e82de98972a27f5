"""The room's API. It takes data and gives data; no route leads to the chain."""

from typing import Annotated

import segno
from fastapi import APIRouter, Cookie, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException

from vorq_lab.daemon.config import LIMITS
from vorq_lab.files import Json
from vorq_lab.progress.record import MAX_BYTES, parse_record
from vorq_lab.room.export import results_csv
from vorq_lab.room.guards import Body, CodeCheck, Token, read_body, same_secret
from vorq_lab.room.hand_in import HandIn
from vorq_lab.room.room import Room
from vorq_lab.room.roster import roster, roster_csv
from vorq_lab.room.store import StoredSeat
from vorq_lab.room.tokens import new_token

_COOKIE_LASTS = 90 * 86_400


def api_routes(room: Room, address: str, *, has_course: bool) -> APIRouter:
    routes = APIRouter()

    @routes.get("/device")
    def device(response: Response, vorq_seat: Annotated[str, Cookie()] = "") -> Json:
        """Give a browser one token, so that its form and its notebooks share a seat."""
        token = vorq_seat or new_token()
        response.set_cookie("vorq_seat", token, _COOKIE_LASTS, httponly=True, samesite="strict")
        about = {key: limit.about for key, limit in LIMITS.items()}
        return {"token": token, "course": has_course, "about": about}

    routes.include_router(_attendee_routes(room))
    routes.include_router(_projector_routes(room, address, has_course))
    routes.include_router(_host_routes(room, address), prefix="/host")
    return routes


def _attendee_routes(room: Room) -> APIRouter:
    routes, code_check = APIRouter(), CodeCheck(room.store.code)

    def seat_of(token: Token) -> StoredSeat:
        return room.seats.of(token)

    seated = Depends(seat_of)

    @routes.post("/join")
    def join(request: Request, body: Body) -> Json:
        code_check.admit(request.client.host if request.client else "", body.get("code"))
        rename = body.get("rename") is not False
        return room.seat(room.seats.join(body.get("name"), body.get("token"), rename=rename))

    @routes.get("/seat")
    def see_seat(seat: StoredSeat = seated) -> Json:
        return room.seat(seat)

    @routes.put("/seat/config")
    def hand_in(body: Body, token: Token) -> Json:
        room.hand_in(seat_of(token), HandIn(**body))
        return room.seat(seat_of(token))

    async def record_text(request: Request) -> bytes:
        return await read_body(request, MAX_BYTES)

    @routes.put("/seat/record")
    def add_record(text: Annotated[bytes, Depends(record_text)], seat: StoredSeat = seated) -> Json:
        room.cohort.add(seat, parse_record(text))
        return {"name": seat.name}

    @routes.get("/seat/practice")
    def practice(seat: StoredSeat = seated) -> Json:
        return {"scenario": room.practice(seat)}

    routes.get("/rounds/{number}", dependencies=[seated])(room.ended_round)
    return routes


def _projector_routes(room: Room, address: str, has_course: bool) -> APIRouter:
    def is_projector(token: Token) -> None:
        if not same_secret(token, room.store.projector_token):
            raise HTTPException(403, "Open the projector address that the room printed, whole.")

    routes = APIRouter(dependencies=[Depends(is_projector)])
    link = f"{address}/{'course/' if has_course else ''}#{room.store.code}"
    qr = segno.make(link, micro=False).svg_data_uri(light="#fff")

    @routes.get("/board")
    def board() -> Json:
        return room.projected() | {"code": room.store.code, "address": address, "qr": qr}

    return routes


def _host_routes(room: Room, address: str) -> APIRouter:
    def is_host(token: Token) -> None:
        if not same_secret(token, room.store.host_token):
            raise HTTPException(403, "Only the host may do this. Open the host's link, whole.")

    routes = APIRouter(dependencies=[Depends(is_host)])

    @routes.get("")
    def overview() -> Json:
        return room.overview() | {
            "address": address,
            "code": room.store.code,
            "projector_token": room.store.projector_token,
        }

    @routes.post("/remove")
    def remove(body: Body) -> None:
        room.remove(body.get("name"))

    @routes.post("/move")
    def move(body: Body) -> None:
        room.store.set_moving(room.seats.named(body.get("name")), body.get("moving") is not False)

    @routes.get("/results.csv")
    def results() -> Response:
        return PlainTextResponse(results_csv(room.store), media_type="text/csv")

    @routes.get("/roster")
    def see_roster() -> Json:
        return roster(room.cohort.records())

    @routes.get("/records")
    def records() -> Json:
        return dict(room.cohort.records())

    @routes.get("/roster.csv")
    def download_roster() -> Response:
        return PlainTextResponse(roster_csv(see_roster()), media_type="text/csv")

    @routes.post("/show")
    def show(body: Body) -> None:
        room.cohort.show(body.get("lesson"), with_answer=body.get("answer") is True)

    routes.post("/choose/{index}")(room.choose)
    routes.post("/start")(room.start)
    routes.post("/replay/{number}")(room.replay)
    routes.post("/reset")(room.reset_reputations)
    return routes
